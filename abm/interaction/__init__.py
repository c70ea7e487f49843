"""Members who misjudge themselves, learn and talk, and a rule for those who share errors."""

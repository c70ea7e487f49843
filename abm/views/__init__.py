"""Tables, plots and reports. They draw plain data, so a saved result can be drawn again."""

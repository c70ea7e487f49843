"""Ways for a member to sense the world. Importing a sensor makes it known to scenarios."""

from abm.sensors.accuracy import Accuracy
from abm.sensors.base import Sensor
from abm.sensors.diffusion import Diffusion
from abm.sensors.gaussian import Gaussian
from abm.sensors.spectrum import Spectrum

__all__ = ["Accuracy", "Diffusion", "Gaussian", "Sensor", "Spectrum"]

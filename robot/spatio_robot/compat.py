"""The names of release 0.2 that have since changed."""

from spatio_robot.utils.plugins import PluginSpec

Module = PluginSpec

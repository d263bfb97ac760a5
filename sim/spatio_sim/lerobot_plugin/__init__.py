"""``--env.type=spatio`` for LeRobot. Loading this package registers the policy as well."""

import spatio_policies.lerobot_plugin.configuration_spatio  # noqa: F401

"""From depth to points, planes and boxes in metres."""

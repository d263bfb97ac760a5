# An object in an upright box. Lengths are in metres.

# It stays the same from one picture to the next.
uint32 id
string name
# From 0 to 1, that it is there and fits the phrase that was asked for.
float32 confidence
# The box's centre, with x along its length and z up.
geometry_msgs/Pose pose
# Its length, width and height.
geometry_msgs/Vector3 size
# Whether things go into it, and not on top of it.
bool hollow
# The name of its TF frame.
string frame

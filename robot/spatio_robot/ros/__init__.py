"""ROS 2 plumbing and the arm and camera nodes. rclpy comes from the user's ROS installation."""

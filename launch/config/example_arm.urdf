<?xml version="1.0"?>
<!-- An imaginary six-joint arm with a parallel gripper, to show what example_arm.yaml needs. -->
<robot name="example_arm">
  <link name="base_link"/>
  <joint name="waist" type="revolute">
    <parent link="base_link"/><child link="turret"/><origin xyz="0 0 0.06"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="10" velocity="3"/>
  </joint>
  <link name="turret">
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.05 0.05 0.06"/></geometry></collision>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.06"/><axis xyz="0 1 0"/>
    <limit lower="-1.9" upper="1.9" effort="10" velocity="3"/>
  </joint>
  <link name="upper_arm">
    <collision><origin xyz="0 0 0.11"/><geometry><box size="0.04 0.04 0.22"/></geometry></collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.22"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="10" velocity="3"/>
  </joint>
  <link name="forearm">
    <collision><origin xyz="0 0 0.05"/><geometry><box size="0.035 0.035 0.1"/></geometry></collision>
  </link>
  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/><child link="forearm_tip"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="10" velocity="3"/>
  </joint>
  <link name="forearm_tip">
    <collision><origin xyz="0 0 0.05"/><geometry><box size="0.03 0.03 0.1"/></geometry></collision>
  </link>
  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm_tip"/><child link="wrist"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" effort="10" velocity="3"/>
  </joint>
  <link name="wrist">
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.03 0.03 0.04"/></geometry></collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist"/><child link="hand"/><origin xyz="0 0 0.04"/><axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" effort="10" velocity="3"/>
  </joint>
  <link name="hand">
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.03 0.03 0.04"/></geometry></collision>
  </link>
  <joint name="finger" type="prismatic">
    <parent link="hand"/><child link="left_finger"/><origin xyz="0.003 0 0.04"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.032" effort="10" velocity="3"/>
  </joint>
  <link name="left_finger">
    <collision><origin xyz="0 0 0.025"/><geometry><box size="0.006 0.015 0.05"/></geometry></collision>
  </link>
  <joint name="other_finger" type="prismatic">
    <parent link="hand"/><child link="right_finger"/><origin xyz="-0.003 0 0.04"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.032" effort="10" velocity="3"/><mimic joint="finger"/>
  </joint>
  <link name="right_finger">
    <collision><origin xyz="0 0 0.025"/><geometry><box size="0.006 0.015 0.05"/></geometry></collision>
  </link>
</robot>

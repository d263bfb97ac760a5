<!-- The SO-101 in boxes and cylinders. Joint frames, limits, inertias and servo constants are the
     figures of TheRobotStudio/SO-ARM100 (new calibration: zero is the middle of each range). -->
<mujoco model="so101">
  <compiler angle="radian" autolimits="true"/>

  <!-- With MuJoCo's default contacts a grasp holds only because the pads sink into the object. -->
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10" noslip_iterations="3"/>

  <default>
    <geom condim="6" friction="1 0.005 0.0005" solref="0.006 1" solimp="0.95 0.99 0.001"/>
    <default class="arm">
      <joint axis="0 0 1" damping="0.6" frictionloss="0.052" armature="0.028"/>
      <position kp="998.22" kv="2.731" forcerange="-3.35 3.35" inheritrange="1"/>
      <!-- The links touch the world, and not one another. -->
      <geom type="box" material="printed" contype="0" conaffinity="1"/>
      <default class="servo">
        <geom material="servo"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="printed" rgba="0.92 0.92 0.9 1" specular="0.2"/>
    <material name="servo" rgba="0.1 0.1 0.11 1" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="base" childclass="arm">
      <inertial pos="0.0137179 -0.000052 0.0334843" mass="0.147"
                fullinertia="1.14686e-4 1.36117e-4 1.30364e-4 -4.59787e-7 4.97151e-6 9.75275e-8"/>
      <geom pos="0.018 0 0.007" size="0.042 0.052 0.007"/>
      <geom pos="0 0 0.038" size="0.024 0.026 0.03"/>
      <geom class="servo" pos="0.0263 0 0.042" size="0.0226 0.0124 0.018"/>

      <body name="shoulder" pos="0.0388353 0 0.0624" quat="0 0 1 0">
        <joint name="shoulder_pan" range="-1.919862 1.919862"/>
        <inertial pos="-0.0307604 -0.0000167 -0.0252713" mass="0.100006"
                  fullinertia="8.3759e-5 8.10403e-5 2.39783e-5 7.55525e-8 -1.16342e-6 1.54663e-7"/>
        <geom type="cylinder" pos="0 0 -0.005" size="0.02 0.005"/>
        <geom pos="-0.028 0 -0.012" size="0.02 0.024 0.014"/>
        <geom pos="-0.036 0 0.018" size="0.008 0.02 0.02"/>
        <geom class="servo" pos="-0.0304 0 -0.0417" size="0.0124 0.018 0.0226"/>

        <body name="upper_arm" pos="-0.0303992 -0.0182778 -0.0542" quat="0.5 -0.5 -0.5 -0.5">
          <joint name="shoulder_lift" range="-1.745329 1.745329"/>
          <inertial pos="-0.0898471 -0.0083822 0.0184089" mass="0.103"
                    fullinertia="4.08002e-5 1.47318e-4 1.42487e-4 -1.97819e-5 -4.03016e-8 8.97326e-9"/>
          <geom pos="-0.056 0 -0.005" size="0.068 0.012 0.004"/>
          <geom pos="-0.056 0 0.0415" size="0.068 0.012 0.004"/>
          <geom pos="-0.066 0 0.0183" size="0.034 0.011 0.02"/>
          <geom class="servo" pos="-0.1126 -0.0155 0.0187" size="0.0124 0.0226 0.018"/>

          <body name="lower_arm" pos="-0.11257 -0.028 0" quat="1 0 0 1">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <inertial pos="-0.0980701 0.0032438 0.0182831" mass="0.104"
                      fullinertia="2.87438e-5 1.59844e-4 1.4529e-4 7.41152e-6 1.26409e-6 -4.90188e-8"/>
            <geom pos="-0.05 0.002 -0.005" size="0.062 0.012 0.004"/>
            <geom pos="-0.05 0.002 0.0415" size="0.062 0.012 0.004"/>
            <geom pos="-0.068 0.003 0.0183" size="0.034 0.012 0.02"/>
            <geom class="servo" pos="-0.1224 0.0052 0.0187" size="0.0226 0.0124 0.018"/>

            <body name="wrist" pos="-0.1349 0.0052 0" quat="1 0 0 -1">
              <joint name="wrist_flex" range="-1.658063 1.658063"/>
              <inertial pos="-0.0001033 -0.0386143 0.0281156" mass="0.079"
                        fullinertia="3.68263e-5 2.5391e-5 2.1e-5 1.7893e-8 -5.28128e-8 3.6412e-6"/>
              <geom pos="0 -0.012 -0.005" size="0.013 0.024 0.004"/>
              <geom pos="0 -0.012 0.0415" size="0.013 0.024 0.004"/>
              <geom pos="0 -0.028 0.022" size="0.015 0.008 0.03"/>
              <geom class="servo" pos="0 -0.0424 0.0306" size="0.0124 0.018 0.0226"/>

              <body name="gripper" pos="0 -0.0611 0.0181" quat="0.0172091 -0.0172091 0.706897 0.706897">
                <joint name="wrist_roll" range="-2.743847 2.841206"/>
                <inertial pos="0.0002136 0.0002451 -0.025187" mass="0.087"
                          fullinertia="2.75087e-5 4.33657e-5 3.45059e-5 -3.35241e-7 -5.7352e-6 -5.17847e-8"/>
                <geom type="cylinder" pos="0 0 -0.005" size="0.022 0.005"/>
                <geom pos="-0.013 0 -0.025" size="0.014 0.022 0.016"/>
                <geom class="servo" pos="0.0077 0 -0.0234" size="0.0226 0.018 0.0124"/>
                <geom name="fixed_finger" pos="-0.0176 -0.0002 -0.062" size="0.006 0.008 0.0224"/>
                <geom name="fixed_pad" pos="-0.0109 -0.0002 -0.0944" size="0.003 0.006 0.01"/>
                <!-- On the fixed pad's face: z points along the fingers' approach backwards, x at the jaw. -->
                <site name="tool" pos="-0.0079 -0.0002 -0.0954" group="3"/>

                <body name="jaw" pos="0.0202 0.0188 -0.0234" quat="1 1 0 0">
                  <joint name="gripper" range="-0.174533 1.745329"/>
                  <inertial pos="-0.001575 -0.0300244 0.0192755" mass="0.012"
                            fullinertia="6.61427e-6 1.89032e-6 5.28738e-6 -3.19807e-7 -5.90717e-9 -1.09945e-7"/>
                  <geom pos="0 -0.008 0.0189" size="0.009 0.016 0.022"/>
                  <geom name="moving_finger" pos="-0.0023 -0.042 0.0189" size="0.006 0.02 0.008"/>
                  <geom name="moving_pad" pos="-0.0093 -0.072 0.0189" size="0.003 0.01 0.006"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position class="arm" name="shoulder_pan" joint="shoulder_pan"/>
    <position class="arm" name="shoulder_lift" joint="shoulder_lift"/>
    <position class="arm" name="elbow_flex" joint="elbow_flex"/>
    <position class="arm" name="wrist_flex" joint="wrist_flex"/>
    <position class="arm" name="wrist_roll" joint="wrist_roll"/>
    <!-- The gripper stalls on whatever it holds, so its torque is capped, as on the real arm. -->
    <position class="arm" name="gripper" joint="gripper" forcerange="-1 1"/>
  </actuator>
</mujoco>

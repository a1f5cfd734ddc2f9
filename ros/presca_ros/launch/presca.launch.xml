<launch>
  <arg name="checkpoint" default="floors"/>
  <arg name="radius_m" default="0.2"/>
  <arg name="use_sim_time" default="false"/>
  <arg name="flags" default="" description="Any other flags of presca ros"/>
  <executable output="screen"
    cmd="presca ros --checkpoint=$(var checkpoint) --radius_m=$(var radius_m) $(var flags) --ros-args -p use_sim_time:=$(var use_sim_time)"/>
</launch>

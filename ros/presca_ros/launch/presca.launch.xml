<launch>
  <arg name="namespace" default=""/>
  <arg name="params_file" default="" description="A file like config/presca.yaml"/>
  <arg name="checkpoint" default="" description="Unset, each of these is as in params_file"/>
  <arg name="radius_m" default=""/>
  <arg name="flags" default="" description="Any other flags of presca ros, as in a shell"/>
  <arg name="use_sim_time" default="false"/>
  <arg name="map" default="map"/>
  <arg name="scan" default="scan"/>
  <arg name="image" default="image"/>
  <arg name="depth" default="depth"/>
  <arg name="camera_info" default="camera_info"/>
  <arg name="tf" default="tf" description="Inside the namespace, as for nav2"/>
  <arg name="tf_static" default="tf_static"/>
  <executable output="screen"
    cmd="presca ros --namespace=$(var namespace) --params_file=$(var params_file) --checkpoint=$(var checkpoint) --radius_m=$(var radius_m) --flags=$(var flags) --ros-args -p use_sim_time:=$(var use_sim_time) -r map:=$(var map) -r scan:=$(var scan) -r image:=$(var image) -r depth:=$(var depth) -r camera_info:=$(var camera_info) -r /tf:=$(var tf) -r /tf_static:=$(var tf_static)"/>
</launch>

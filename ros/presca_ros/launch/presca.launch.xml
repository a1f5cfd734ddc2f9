<launch>
  <arg name="namespace" default=""/>
  <arg name="params_file" default="" description="A file like config/presca.yaml"/>
  <arg name="checkpoint" default="" description="Unset, each of these is as in params_file"/>
  <arg name="radius_m" default=""/>
  <arg name="flags" default="" description="Any other flags of presca ros, as in a shell"/>
  <arg name="use_sim_time" default=""/>
  <arg name="map_topic" default="map"/>
  <arg name="scan_topic" default="scan"/>
  <arg name="image_topic" default="image"/>
  <arg name="depth_topic" default="depth"/>
  <arg name="camera_info_topic" default="camera_info"/>
  <arg name="tf_topic" default="tf" description="Inside the namespace, as for nav2"/>
  <arg name="tf_static_topic" default="tf_static"/>
  <executable output="screen"
    cmd="presca ros --namespace=$(var namespace) --params_file=$(var params_file) --checkpoint=$(var checkpoint) --radius_m=$(var radius_m) --flags=$(var flags) --use_sim_time=$(var use_sim_time) --ros-args -r map:=$(var map_topic) -r scan:=$(var scan_topic) -r image:=$(var image_topic) -r depth:=$(var depth_topic) -r camera_info:=$(var camera_info_topic) -r /tf:=$(var tf_topic) -r /tf_static:=$(var tf_static_topic)"/>
</launch>

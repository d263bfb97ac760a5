cmake_minimum_required(VERSION 3.20)
project(spatio_interfaces)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/ExecuteInstruction.action
  msg/Object.msg
  srv/AskQuestion.srv
  srv/FindObjects.srv
  DEPENDENCIES geometry_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

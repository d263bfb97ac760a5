# For colcon. pip reads pyproject.toml, which lays the same files out in the same way.
cmake_minimum_required(VERSION 3.20)
project(spatio_robotics NONE)
find_package(ament_cmake REQUIRED)

foreach(layer robot perception policies sim cli)
  ament_python_install_package(spatio_${layer} PACKAGE_DIR ${layer}/spatio_${layer})
endforeach()

file(GLOB launch_files launch/*.launch.py)
file(GLOB executables launch/libexec/*)
install(FILES ${launch_files} DESTINATION share/${PROJECT_NAME}/launch)
install(DIRECTORY launch/config DESTINATION share/${PROJECT_NAME}/launch)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
ament_package()

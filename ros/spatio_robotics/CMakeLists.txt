# For colcon. pip reads pyproject.toml, which lays the same files out in the same way.
cmake_minimum_required(VERSION 3.20)
project(spatio_robotics NONE)
find_package(ament_cmake REQUIRED)
get_filename_component(root ../.. ABSOLUTE)

foreach(layer robot perception policies sim cli)
  ament_python_install_package(spatio_${layer} PACKAGE_DIR ${root}/${layer}/spatio_${layer})
endforeach()
ament_python_install_package(spatio_research PACKAGE_DIR ${root}/research_modules/spatio_research)

# Skills and research modules are found by their entry points, which pyproject.toml lists.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/pyproject.toml)
file(READ ${root}/pyproject.toml settings)
string(REGEX MATCHALL "\\[project\\.entry-points\\.[^[]*" groups "${settings}")
string(REGEX REPLACE "project\\.entry-points\\.|[\";]" "" entry_points "${groups}")
ament_package_xml()
set(metadata ${CMAKE_BINARY_DIR}/${PROJECT_NAME}-${${PROJECT_NAME}_VERSION}.dist-info)
file(WRITE ${metadata}/entry_points.txt "${entry_points}")
file(WRITE ${metadata}/METADATA
  "Metadata-Version: 2.1\nName: spatio-robotics\nVersion: ${${PROJECT_NAME}_VERSION}\n")
install(DIRECTORY ${metadata} DESTINATION ${PYTHON_INSTALL_DIR})

file(GLOB launch_files ${root}/launch/*.launch.py)
file(GLOB executables ${root}/launch/libexec/*)
install(FILES ${launch_files} DESTINATION share/${PROJECT_NAME}/launch)
install(DIRECTORY ${root}/launch/config DESTINATION share/${PROJECT_NAME}/launch)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
ament_package()

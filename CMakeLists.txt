cmake_minimum_required(VERSION 3.12)
project(ssp_localization)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  msg/*.msg action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)

# rosidl has already installed a Python package of this name, with an __init__.py of its own, so
# ament_python_install_package would clash with it. Our modules are added to that package.
ament_get_python_install_dir(python_dir)
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/[a-z]*)
foreach(module ${modules})
  if(IS_DIRECTORY "${module}")
    install(DIRECTORY "${module}" DESTINATION "${python_dir}/${PROJECT_NAME}"
      PATTERN "*.pyc" EXCLUDE)
  else()
    install(FILES "${module}" DESTINATION "${python_dir}/${PROJECT_NAME}")
  endif()
endforeach()

file(GLOB executables CONFIGURE_DEPENDS scripts/[a-z]*)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch resource DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

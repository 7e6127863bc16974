find_package(Qt6 REQUIRED COMPONENTS Widgets)

add_executable(backstep-gui main.cpp Pictures.cpp Pictures.h)
target_link_libraries(backstep-gui PRIVATE backstep_app_common backstep_ui)
target_compile_definitions(backstep-gui PRIVATE BACKSTEP_VERSION="${PROJECT_VERSION}")
backstep_optimise(backstep-gui COLD)

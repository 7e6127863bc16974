# Timings are no tests: this is built and run only on request.
add_executable(bench_scaling EXCLUDE_FROM_ALL Scaling.cpp)
target_link_libraries(bench_scaling PRIVATE backstep_app_common backstep_debug)
target_compile_definitions(bench_scaling PRIVATE BACKSTEP_BENCH_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models")
add_custom_target(scaling COMMAND bench_scaling USES_TERMINAL)

if(BACKSTEP_WINDOW)
    find_package(Qt6 REQUIRED COMPONENTS Widgets)
    add_executable(bench_window EXCLUDE_FROM_ALL WindowStall.cpp)
    target_link_libraries(bench_window PRIVATE backstep_app_common backstep_ui)
    add_executable(bench_canvas EXCLUDE_FROM_ALL Canvas.cpp)
    target_link_libraries(bench_canvas PRIVATE backstep_canvas backstep_formats backstep_cpu)
endif()

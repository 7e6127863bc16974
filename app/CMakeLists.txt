find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EditLine REQUIRED IMPORTED_TARGET libedit)

backstep_library(app_common common HEAT COLD PUBLIC backstep_prompt backstep_formats backstep_arrays backstep_runtime
                 PRIVATE backstep_cpu backstep_gpu CLI11::CLI11)
target_compile_definitions(backstep_app_common PRIVATE BACKSTEP_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS commands/*.cpp commands/*.h output/*.cpp output/*.h)
add_executable(backstep main.cpp ${sources})
target_link_libraries(backstep PRIVATE backstep_app_common backstep_cpu backstep_train nlohmann_json::nlohmann_json
                      PkgConfig::EditLine)
backstep_optimise(backstep COLD)

if(BACKSTEP_WINDOW)
    add_subdirectory(gui)
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

backstep_library(base base PUBLIC fmt::fmt)
backstep_library(tensor tensor HEAT HOT PUBLIC backstep_base)
backstep_library(ir ir PUBLIC backstep_tensor)
backstep_library(primitives primitives PUBLIC backstep_tensor)
backstep_library(ops ops PUBLIC backstep_ir backstep_primitives)
backstep_library(jit jit HEAT HOT PUBLIC backstep_primitives)
backstep_library(runtime runtime HEAT HOT PUBLIC backstep_ops backstep_jit)
backstep_library(debug debug PUBLIC backstep_runtime PRIVATE backstep_arrays nlohmann_json::nlohmann_json)

add_subdirectory(cpu)
add_subdirectory(formats)

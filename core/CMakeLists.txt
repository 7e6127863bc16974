find_package(fmt REQUIRED)

backstep_library(base base PUBLIC fmt::fmt)
backstep_library(tensor tensor PUBLIC backstep_base)
backstep_library(ir ir PUBLIC backstep_tensor)
backstep_library(primitives primitives PUBLIC backstep_tensor)
backstep_library(ops ops PUBLIC backstep_ir backstep_primitives)
backstep_library(jit jit PUBLIC backstep_primitives)
backstep_library(runtime runtime PUBLIC backstep_ops backstep_jit)
backstep_library(debug debug PUBLIC backstep_runtime)

add_subdirectory(cpu)
add_subdirectory(formats)

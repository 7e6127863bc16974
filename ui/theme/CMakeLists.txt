find_package(Qt6 REQUIRED COMPONENTS Gui)

backstep_library(theme . PUBLIC Qt6::Gui backstep_tensor)
set_target_properties(backstep_theme PROPERTIES AUTOMOC ON)
target_compile_options(backstep_theme PRIVATE -O1)

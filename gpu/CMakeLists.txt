find_package(Threads REQUIRED)
find_package(Vulkan REQUIRED)
find_package(glslang CONFIG REQUIRED)

backstep_library(gpu .
    PUBLIC backstep_primitives
    PRIVATE Vulkan::Vulkan glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.glsl)
add_custom_command(
    OUTPUT ShaderFiles.cpp
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/shaders -DOUTPUT=ShaderFiles.cpp
            -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedShaders.cmake
    DEPENDS ${shaders} EmbedShaders.cmake
    COMMENT "Embedding shaders")
target_sources(backstep_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/ShaderFiles.cpp)
# The linter reads the batches before anything has been built.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/ShaderFiles.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

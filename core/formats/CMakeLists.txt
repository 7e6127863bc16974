# libzip's own CMake package fails unless its command-line tools are installed too.
find_library(ZIP_LIBRARY zip REQUIRED)
backstep_library(zip zip PUBLIC backstep_base PRIVATE ${ZIP_LIBRARY})

add_subdirectory(arrays)
backstep_library(rolling rolling PUBLIC backstep_ops)
backstep_library(recording recording HEAT COLD PUBLIC backstep_importing backstep_arrays nlohmann_json::nlohmann_json)
backstep_library(jax jax HEAT COLD PUBLIC backstep_recording PRIVATE backstep_rolling)
backstep_library(torch torch HEAT COLD PUBLIC backstep_recording PRIVATE backstep_rolling)

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
backstep_library(importing importing HEAT COLD PUBLIC backstep_ops)
backstep_library(onnx onnx HEAT COLD PUBLIC backstep_importing PRIVATE backstep_runtime onnx_proto)
backstep_library(tensorflow tensorflow HEAT COLD PUBLIC backstep_importing
                 PRIVATE backstep_runtime protobuf::libprotobuf)

# The examples are compiled in, as raw strings.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/examples/*.bir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples})
set(embedded "")
foreach(example IN LISTS examples)
    get_filename_component(name ${example} NAME_WE)
    file(READ ${example} text)
    string(APPEND embedded "{.name = \"${name}\", .text = R\"example(${text})example\"},\n")
endforeach()
file(CONFIGURE OUTPUT EmbeddedExamples.inc CONTENT "@embedded@" @ONLY)

add_library(backstep_formats STATIC Examples.cpp Model.cpp Model.h OperatorTable.cpp OperatorTable.h
                                    Recordings.cpp Recordings.h UnreadFormats.cpp UnreadFormats.h)
target_include_directories(backstep_formats PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(backstep_formats PUBLIC backstep_ir PRIVATE backstep_jax backstep_onnx backstep_tensorflow backstep_torch)

# test_formats replays the findings through the same entry points, with any compiler.
add_library(test_readers STATIC Readers.cpp Readers.h)
target_link_libraries(test_readers PUBLIC backstep_base
                      PRIVATE backstep_prompt backstep_formats backstep_onnx backstep_tensorflow backstep_torch backstep_cpu)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    find_package(Protobuf REQUIRED)
    add_executable(fuzz Fuzzer.cpp)
    target_link_libraries(fuzz PRIVATE test_readers protobuf::libprotobuf)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
    # What these compare says nothing about a file, and reporting it makes them many times slower.
    foreach(target fuzz backstep_cpu backstep_gpu)
        target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
    endforeach()
    # glslang has no type information.
    target_compile_options(backstep_gpu PRIVATE -fno-sanitize=vptr)
endif()

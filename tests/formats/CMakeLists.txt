find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
set(ONNX_TEST_DATA /usr/share/libonnx-testdata/data CACHE PATH "The test models that come with ONNX")

backstep_suite(formats backstep_formats backstep_onnx backstep_tensorflow backstep_arrays backstep_prompt
               test_devices_support test_readers onnx)
target_compile_definitions(test_formats PRIVATE ONNX_TEST_DATA="${ONNX_TEST_DATA}")

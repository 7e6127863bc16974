file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/cache)
add_library(test_devices_support STATIC devices/TestDevices.cpp devices/TestDevices.h)
target_link_libraries(test_devices_support PUBLIC Qt6::Test backstep_cpu backstep_gpu)
target_compile_definitions(test_devices_support PUBLIC BACKSTEP_TEST_CACHE="${PROJECT_BINARY_DIR}/cache")

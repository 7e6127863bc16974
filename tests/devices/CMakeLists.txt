find_package(Vulkan REQUIRED)
backstep_suite(devices test_devices_support Vulkan::Vulkan)

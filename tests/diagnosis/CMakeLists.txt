find_package(nlohmann_json REQUIRED)

backstep_suite(diagnosis backstep_prompt backstep_formats test_devices_support nlohmann_json::nlohmann_json)
target_sources(test_diagnosis PRIVATE ../engine/Programs.cpp ../language/Debugger.cpp ../project/Projects.cpp)

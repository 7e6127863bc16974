find_package(nlohmann_json REQUIRED)

backstep_suite(language backstep_prompt backstep_cpu backstep_arrays nlohmann_json::nlohmann_json)

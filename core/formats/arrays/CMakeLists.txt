find_package(nlohmann_json REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

backstep_library(arrays ${CMAKE_CURRENT_SOURCE_DIR}
                 PUBLIC backstep_ir backstep_zip PRIVATE nlohmann_json::nlohmann_json ${CSV_LIBRARY})

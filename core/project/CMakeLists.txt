backstep_library(project ${CMAKE_CURRENT_SOURCE_DIR} HEAT COLD PUBLIC backstep_debug backstep_arrays
                 PRIVATE backstep_formats backstep_onnx backstep_recording backstep_rolling backstep_zip
                         nlohmann_json::nlohmann_json)

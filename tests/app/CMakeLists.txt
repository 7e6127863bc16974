backstep_suite(app backstep_jax backstep_project backstep_zip)
add_dependencies(test_app backstep)
target_compile_definitions(test_app PRIVATE BACKSTEP_PROGRAM="$<TARGET_FILE:backstep>"
                           BACKSTEP_TEST_CACHE="${PROJECT_BINARY_DIR}/cache")

# Runs while installing. The program lists its own options and commands, so its page cannot fall behind.
function(backstep_install_man_page program scratch mandir docdir VERSION)
    get_filename_component(name "${program}" NAME)
    get_filename_component(DOCDIR "${docdir}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    get_filename_component(mandir "${mandir}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    execute_process(COMMAND "${program}" --man-sections OUTPUT_VARIABLE SECTIONS OUTPUT_STRIP_TRAILING_WHITESPACE
                    COMMAND_ERROR_IS_FATAL ANY)
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.1.in" "${scratch}/${name}.1" @ONLY)
    execute_process(COMMAND gzip -9nf "${scratch}/${name}.1" COMMAND_ERROR_IS_FATAL ANY)
    file(INSTALL "${scratch}/${name}.1.gz" DESTINATION "${mandir}/man1")
    set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

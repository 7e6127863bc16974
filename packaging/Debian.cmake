# `cpack`, in the build folder, makes a package of each component in its folder `packages`.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT ${BACKSTEP_MAINTAINER})
set(CPACK_PACKAGE_HOMEPAGE_URL ${BACKSTEP_HOMEPAGE})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "graph editor and time-travel debugger for tensor programs with loops")
set(CPACK_STRIP_FILES ON)
# So that what is written while installing sees the prefix that it will have.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# Linked libraries are found by dpkg-shlibdeps. These are what is loaded at run time.
set(CPACK_DEBIAN_HEADLESS_PACKAGE_NAME backstep)
set(CPACK_DEBIAN_HEADLESS_PACKAGE_DEPENDS "mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_HEADLESS_PACKAGE_SUGGESTS "backstep-gui, openmpi-bin")
set(CPACK_DEBIAN_HEADLESS_DESCRIPTION [[
Backstep runs an ONNX, PyTorch or TensorFlow model forwards and backwards,
trip by trip, and says where its gradient exploded, vanished or turned NaN.

This package has the command line, which needs no display, and the manual.]])

set(CPACK_DEBIAN_WINDOW_PACKAGE_NAME backstep-gui)
set(CPACK_DEBIAN_WINDOW_PACKAGE_DEPENDS
    "backstep (= ${PROJECT_VERSION}), fonts-dejavu-core, fonts-inter, hicolor-icon-theme, qt6-qpa-plugins")
set(CPACK_DEBIAN_WINDOW_PACKAGE_RECOMMENDS "qt6-wayland, shared-mime-info")
set(CPACK_DEBIAN_WINDOW_PACKAGE_SUGGESTS "qt6-gtk-platformtheme")
set(CPACK_DEBIAN_WINDOW_DESCRIPTION [[
Backstep runs an ONNX, PyTorch or TensorFlow model forwards and backwards,
trip by trip, and says where its gradient exploded, vanished or turned NaN.

This package has the window, which also draws the command line's pictures.]])

include(CPack)

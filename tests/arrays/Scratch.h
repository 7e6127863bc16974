#pragma once

#include "core/base/Files.h"

#include <QTemporaryDir>

namespace backstep::test {

/// A folder that lasts as long as this does.
class Scratch {
public:
    std::filesystem::path path(const std::string& name) const { return m_folder.path().toStdString() + "/" + name; }

    std::filesystem::path write(const std::string& name, std::string_view contents) const
    {
        writeFileAtomically(path(name), contents);
        return path(name);
    }

private:
    QTemporaryDir m_folder;
};

} // namespace backstep::test

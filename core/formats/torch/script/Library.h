#pragma once

#include "core/formats/arrays/pickle/Archive.h"
#include "core/formats/torch/script/Syntax.h"

namespace backstep::script {

/// The code of an archive, by qualified name ("__torch__.models.Cell"). Files are parsed as they are needed.
class Library {
public:
    /// Without an archive, it is empty.
    explicit Library(const torch::Archive* archive) : m_archive(archive) {}

    // Null where there is none.
    const Class* findClass(const std::string& name);
    const Function* findFunction(const std::string& name);
    const Function* findMethod(const std::string& className, const std::string& name);

    /// The original Python of the functions parsed so far, each at its true line, by file.
    std::map<std::string, std::string> originalFiles() const;

private:
    struct File {
        SourceMap origins;
        CodeFile code;
    };

    const CodeFile& fileOf(const std::string& name);

    const torch::Archive* m_archive;
    std::map<std::string, File> m_files;
};

} // namespace backstep::script

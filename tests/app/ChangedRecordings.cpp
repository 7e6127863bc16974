#include "tests/app/ChangedRecordings.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Lint.h"
#include "core/project/file/ProjectFile.h"

#include <QRegularExpression>

#include <random>

namespace backstep::test {
namespace {

std::string zipWithChange(const QString& file, const char* member, const std::function<void(std::string&)>& change)
{
    const ZipReader zip(Bytes::ofFile(file.toStdString()));
    std::vector<ZipMember> members;
    for (const std::string& name : zip.names())
        members.push_back({name, zip.read(name)});
    change(std::ranges::find(members, member, &ZipMember::name)->bytes);
    return writeZip(members);
}

} // namespace

QString changedCopy(const QString& file, const QTemporaryDir& folder, const char* member, const char* pattern,
                    const char* replacement)
{
    const QRegularExpression expression(pattern, QRegularExpression::DotMatchesEverythingOption);
    const auto replace = [&](std::string& text) {
        text = QString::fromStdString(text).replace(expression, replacement).toStdString();
    };
    QString path = folder.filePath("changed.backstep");
    writeFileAtomically(path.toStdString(), zipWithChange(file, member, replace));
    return path;
}

QString problemAfterChangedDigits(const QString& file, int turns)
{
    std::mt19937 random(1);
    const auto changeDigit = [&](std::string& text) {
        text[text.find_first_of("0123456789", random() % text.find_last_of("0123456789"))] =
            static_cast<char>('0' + random() % 10);
    };
    for (int turn = 0; turn < turns; ++turn) {
        std::vector<Problem> problems;
        try {
            problems = lint(
                *decodeProject(zipWithChange(file, turn % 3 == 0 ? "recording.json" : "recording.jsonl", changeDigit))
                     .graph);
        } catch (const Error&) {
            continue;
        }
        if (!problems.empty())
            return QString::fromStdString(problems.front().message);
    }
    return {};
}

} // namespace backstep::test

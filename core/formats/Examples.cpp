#include "core/formats/Model.h"

namespace backstep {
namespace {

/// The comment lines that an example begins with, joined.
std::string leadingComment(std::string_view text)
{
    constexpr std::string_view marker = "# ";
    std::string comment;
    while (text.starts_with(marker)) {
        const std::size_t end = text.find('\n');
        comment += comment.empty() ? "" : " ";
        comment += text.substr(marker.size(), end - marker.size());
        text.remove_prefix(end + 1);
    }
    return comment;
}

} // namespace

const std::vector<Example>& listExamples()
{
    static const auto examples = [] {
        std::vector<Example> all{
#include "EmbeddedExamples.inc"
        };
        for (Example& example : all)
            example.description = leadingComment(example.text);
        return all;
    }();
    return examples;
}

} // namespace backstep

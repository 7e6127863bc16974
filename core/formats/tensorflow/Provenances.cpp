#include "core/formats/tensorflow/Provenances.h"

#include <array>

namespace backstep::tensorflow {
namespace {

/// Whether it is `stem` and then at least `digitCount` digits.
bool isNumbered(std::string_view text, std::string_view stem, std::size_t digitCount = 1)
{
    return text.starts_with(stem) && text.size() >= stem.size() + digitCount &&
           text.find_first_not_of("0123456789", stem.size()) == std::string_view::npos;
}

} // namespace

std::string modulePathOf(std::string_view name)
{
    std::string path;
    for (std::size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
        const std::string_view scope = name.substr(0, slash);
        name.remove_prefix(slash + 1);
        // As in "while/body/_1/while/MatMul", where the name that the function had follows.
        if (isNumbered(scope, "_"))
            path.clear();
        else
            path.append(path.empty() ? "" : ".").append(scope);
    }
    return path;
}

bool isNamedAsVariable(std::string_view name)
{
    const std::string_view last = name.substr(name.rfind('/') + 1);
    return last == "resource" || last == "unknown" || isNumbered(last, "unknown_") || isNumbered(last, "input_") ||
           isNumbered(last, "", 3);
}

bool isNamedAsKerasWeight(std::string_view name)
{
    return std::ranges::any_of(std::array{"/alpha", "/beta", "/bias", "/gamma", "/scale"},
                               [&](const char* end) { return name.ends_with(end); });
}

bool readsRunningStatistic(std::string_view name)
{
    return name.ends_with("batchnorm/add") || name.ends_with("batchnorm/mul_2");
}

} // namespace backstep::tensorflow

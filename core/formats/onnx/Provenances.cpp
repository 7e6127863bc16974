#include "core/formats/onnx/Provenances.h"

#include <fmt/format.h>

#include <charconv>

namespace backstep::onnx {
namespace {

std::vector<std::string_view> splitAt(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

struct StackFrame {
    std::string_view file;
    int line = 0;
};

/// Reads `opening FILE separator LINE`.
std::optional<StackFrame> parseFrame(std::string_view text, std::string_view opening, std::string_view separator)
{
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (!text.starts_with(opening))
        return std::nullopt;
    text.remove_prefix(opening.size());
    const std::size_t end = text.find(separator);
    if (end == std::string_view::npos)
        return std::nullopt;
    StackFrame frame{text.substr(0, end)};
    std::from_chars(text.data() + end + separator.size(), text.data() + text.size(), frame.line);
    return frame.line > 0 ? std::optional(frame) : std::nullopt;
}

bool isUsersOwn(const StackFrame& frame)
{
    return !frame.file.starts_with('<') && frame.file.find("-packages/torch/") == std::string_view::npos;
}

std::string sharedModule(std::string_view left, std::string_view right)
{
    const auto own = splitAt(left, '.');
    const auto end = std::ranges::mismatch(own, splitAt(right, '.')).in1;
    return fmt::to_string(fmt::join(own.begin(), end, "."));
}

} // namespace

std::string modulePathOfNodeName(std::string_view name)
{
    auto scopes = splitAt(name, '/');
    scopes.pop_back();
    std::string path;
    std::string previous;
    for (const std::string_view scope : scopes) {
        if (scope.empty())
            continue;
        const std::string_view own = scope.starts_with(previous + '.') ? scope.substr(previous.size() + 1) : scope;
        path += path.empty() ? "" : ".";
        path += own;
        previous = scope;
    }
    return path;
}

std::string modulePathOfScopes(std::string_view scopes)
{
    // Quoted texts are at the odd places. The last is the node itself.
    const auto parts = splitAt(scopes, '\'');
    return parts.size() >= 5 ? std::string(parts[parts.size() - 4]) : std::string();
}

void inferModules(std::vector<NodeDef>& nodes, const std::set<int>& unplaced)
{
    // By the name of a value: the module of the nodes that give it and read it.
    std::map<std::string_view, std::string> readers;
    std::map<std::string_view, std::string> producers;
    for (int index = 0; index < countOf(nodes); ++index) {
        const std::string& path = nodes[index].provenance.modulePath;
        if (unplaced.contains(index))
            continue;
        for (const std::string& input : nodes[index].inputs) {
            std::string& shared = readers.try_emplace(input, path).first->second;
            shared = sharedModule(shared, path);
        }
        for (const std::string& output : nodes[index].outputs)
            producers[output] = path;
    }
    for (const int index : unplaced) {
        NodeDef& node = nodes[index];
        std::optional<std::string> module;
        const auto include = [&](const std::vector<std::string>& names, const auto& neighbours) {
            for (const std::string& name : names) {
                if (const auto found = neighbours.find(name); !name.empty() && found != neighbours.end())
                    module = sharedModule(module.value_or(found->second), found->second);
            }
        };
        include(node.inputs, producers);
        include(node.outputs, readers);
        if (!module)
            continue;
        node.provenance.modulePath = *module;
        for (const std::string& output : node.outputs)
            producers[output] = *module;
    }
}

void locateInStackTrace(std::string_view trace, Provenance& provenance)
{
    for (const std::string_view line : splitAt(trace, '\n')) {
        // Python lists the innermost frame last, and the TorchScript tracer lists it first.
        const auto python = parseFrame(line, "File \"", "\", line ");
        const auto traced = line.find("): ") == std::string_view::npos ? std::nullopt : parseFrame(line, "", ".py(");
        if (python && isUsersOwn(*python)) {
            provenance.file = python->file;
            provenance.line = python->line;
        } else if (traced && isUsersOwn(*traced)) {
            provenance.file = std::string(traced->file) + ".py";
            provenance.line = traced->line;
            return;
        }
    }
}

} // namespace backstep::onnx

#include "core/formats/torch/exported/Provenances.h"

#include "core/ir/DebugInfo.h"

#include <charconv>
#include <sstream>

namespace backstep::exported {
namespace {

struct TraceFrame {
    std::string file;
    int line = 0;
    std::string function;
    std::string quoted;
};

/// Python prints a frame as `File "model.py", line 12, in forward`, with that line of the file below.
std::vector<TraceFrame> framesOfTrace(const std::string& trace)
{
    constexpr std::string_view beforeFile = "File \"";
    constexpr std::string_view beforeLine = "\", line ";
    constexpr std::string_view beforeFunction = ", in ";
    constexpr int longestFile = 100'000;
    std::vector<TraceFrame> frames;
    std::istringstream lines(trace);
    for (std::string text; std::getline(lines >> std::ws, text);) {
        const std::size_t fileEnd = text.rfind(beforeLine);
        if (text.starts_with(beforeFile) && fileEnd != std::string::npos && fileEnd >= beforeFile.size()) {
            frames.push_back({text.substr(beforeFile.size(), fileEnd - beforeFile.size())});
            std::from_chars(text.data() + fileEnd + beforeLine.size(), text.data() + text.size(), frames.back().line);
            if (const std::size_t at = text.find(beforeFunction, fileEnd); at != std::string::npos)
                frames.back().function = text.substr(at + beforeFunction.size());
        } else if (!frames.empty() && frames.back().quoted.empty()) {
            frames.back().quoted = text;
        }
    }
    // Code that tracing generated is in files such as "<eval_with_key>.4".
    std::erase_if(frames, [](const TraceFrame& frame) {
        return frame.line < 1 || frame.line > longestFile || frame.file.starts_with("<eval_with_key>");
    });
    return frames;
}

bool isInPyTorch(const TraceFrame& frame)
{
    std::string path = frame.file;
    std::ranges::replace(path, '\\', '/');
    return std::ranges::any_of(ArrayRef<const char*>{"-packages/torch/", "/torch/nn/", "/torch/_"},
                               [&](const char* part) { return path.find(part) != std::string::npos; });
}

/// The stack is "key,path,class" for each module, outermost first, with semicolons between.
std::string innermostModule(const std::string& stack)
{
    const std::string withoutClass = stack.substr(0, stack.rfind(','));
    return withoutClass.substr(withoutClass.rfind(',') + 1);
}

} // namespace

Provenance Provenances::of(const FxNode& node, const Provenance& outer)
{
    Provenance provenance = outer;
    if (const std::string path = innermostModule(node.moduleStack); !path.empty())
        provenance.modulePath = path;
    std::vector<TraceFrame> frames = framesOfTrace(node.stackTrace);
    if (!frames.empty())
        provenance.stack.reset();
    for (const TraceFrame& frame : frames) {
        auto& shared = m_frames[{provenance.stack.get(), frame.file, frame.line}];
        if (!shared)
            shared = makeFrame(frame.function, frame.file, frame.line, provenance.stack);
        provenance.stack = shared;
    }
    if (!std::ranges::all_of(frames, isInPyTorch) || !outer.file.empty())
        std::erase_if(frames, isInPyTorch);
    for (const TraceFrame& frame : frames) {
        m_lines[frame.file][frame.line] = frame.quoted;
        provenance.file = frame.file;
        provenance.line = frame.line;
    }
    return provenance;
}

void Provenances::addSourcesTo(Graph& graph) const
{
    for (const auto& [file, lines] : m_lines) {
        std::string text;
        int next = 1;
        for (const auto& [line, quoted] : lines) {
            text += std::string(line - next, '\n') + quoted + '\n';
            next = line + 1;
        }
        graph.setSource(file, text);
    }
}

} // namespace backstep::exported

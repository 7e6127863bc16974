#include "core/formats/Model.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/base/Limits.h"
#include "core/formats/onnx/Importer.h"
#include "core/formats/tensorflow/Importer.h"
#include "core/formats/torch/Importer.h"
#include "core/ir/Text.h"

namespace backstep {
namespace {

bool looksLikeText(std::string_view bytes)
{
    return std::ranges::none_of(bytes.substr(0, 256), [](unsigned char byte) {
        return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
    });
}

/// Why a file that we recognise cannot be opened, or nothing.
std::string_view reasonToRefuse(std::string_view bytes, const std::filesystem::path& path)
{
    if (bytes.empty())
        return "the file is empty";
    if (bytes.starts_with("version https://git-lfs"))
        return "this is a Git LFS pointer, not the model; run `git lfs pull`";
    const bool isZip = bytes.starts_with("PK\x03\x04");
    if (bytes.starts_with("\x93NUMPY") || (isZip && bytes.substr(0, 256).find(".npy") != std::string_view::npos) ||
        lowerCaseExtension(path) == ".safetensors" || lowerCaseExtension(path) == ".csv" ||
        lowerCaseExtension(path) == ".tsv")
        return "this holds arrays, not a model; pass it with --inputs or --input";
    if (isZip && !isTorchFile(bytes) && !isTensorFlow(bytes))
        return "this is a zip archive, but holds no model that Backstep knows, or is cut short";
    return {};
}

std::unique_ptr<Graph> loadExample(std::string_view name)
{
    std::string known;
    for (const Example& example : listExamples()) {
        if (example.name == name)
            return parseGraph(example.text, std::string(examplePrefix) + example.name);
        known += (known.empty() ? "" : ", ") + example.name;
    }
    fail("there is no example '{}'; there are: {}", name, known);
}

} // namespace

std::unique_ptr<Graph> loadModel(const std::string& pathOrExample)
{
    if (pathOrExample.starts_with(examplePrefix))
        return loadExample(std::string_view(pathOrExample).substr(examplePrefix.size()));

    const std::filesystem::path path = pathOrExample;
    if (std::error_code ignored; std::filesystem::exists(path / "saved_model.pb", ignored))
        return loadModel(path / "saved_model.pb");
    const std::string bytes = readFile(path);
    if (const auto reason = reasonToRefuse(bytes, path); !reason.empty())
        fail("{}: {}", pathOrExample, reason);
    const auto importer = isTensorFlow(bytes) ? importTensorFlow : isTorchFile(bytes) ? importTorch : nullptr;
    std::unique_ptr<Graph> graph;
    try {
        limits::whileReading(bytes.size(), [&] {
            if (!importer && looksLikeText(bytes)) {
                graph = parseGraph(bytes, pathOrExample);
                return;
            }
            graph = importer ? importer(bytes) : importOnnx(bytes, path.parent_path());
            // Exporters call every graph "main_graph" or the like.
            graph->setName(path.stem().string());
        });
    } catch (const TextError&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", pathOrExample, error.what());
    }
    return graph;
}

} // namespace backstep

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
std::string_view reasonToRefuse(const Bytes& file, std::string_view head, const std::filesystem::path& path)
{
    if (head.empty())
        return "the file is empty";
    if (head.starts_with("version https://git-lfs"))
        return "this is a Git LFS pointer, not the model; run `git lfs pull`";
    const bool isZip = head.starts_with("PK\x03\x04");
    if (head.starts_with("\x93NUMPY") || (isZip && head.substr(0, 256).find(".npy") != std::string_view::npos) ||
        lowerCaseExtension(path) == ".safetensors" || lowerCaseExtension(path) == ".csv" ||
        lowerCaseExtension(path) == ".tsv")
        return "this holds arrays, not a model; pass it with --inputs or --input";
    if (isZip && !isTorchFile(file) && !isTensorFlow(head))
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

std::unique_ptr<Graph> decodeModel(const Bytes& file, const std::filesystem::path& path)
{
    const std::string head = file.part(0, 4096).read();
    if (const auto reason = reasonToRefuse(file, head, path); !reason.empty())
        fail("{}", reason);
    std::unique_ptr<Graph> graph;
    if (isTensorFlow(head))
        graph = importTensorFlow(file.read());
    else if (isTorchFile(file))
        graph = importTorch(file);
    else if (!looksLikeText(head))
        graph = importOnnx(file, path);
    else
        return parseGraph(file.read(), path.string());
    // Exporters call every graph "main_graph" or the like.
    graph->setName(path.stem().string());
    return graph;
}

} // namespace

std::unique_ptr<Graph> loadModel(const std::string& pathOrExample)
{
    if (pathOrExample.starts_with(examplePrefix))
        return loadExample(std::string_view(pathOrExample).substr(examplePrefix.size()));

    const std::filesystem::path path = pathOrExample;
    if (std::error_code ignored; std::filesystem::exists(path / "saved_model.pb", ignored))
        return loadModel(path / "saved_model.pb");
    const Bytes file = Bytes::ofFile(path);
    std::unique_ptr<Graph> graph;
    try {
        limits::whileReading(file.size(), [&] { graph = decodeModel(file, path); });
    } catch (const TextError&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", pathOrExample, error.what());
    }
    return graph;
}

} // namespace backstep

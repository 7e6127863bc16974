#include "core/formats/Model.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/base/Limits.h"
#include "core/base/Notices.h"
#include "core/formats/UnreadFormats.h"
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
    if (const std::string_view reason = reasonNotToRead(head); !reason.empty())
        return reason;
    const bool isZip = head.starts_with("PK\x03\x04");
    if (head.starts_with("\x93NUMPY") || (isZip && head.substr(0, 256).find(".npy") != std::string_view::npos) ||
        lowerCaseExtension(path) == ".safetensors" || lowerCaseExtension(path) == ".csv" ||
        lowerCaseExtension(path) == ".tsv")
        return "this holds arrays, not a model; pass it with --inputs or --input";
    if (isZip && !isTorchFile(file))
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

std::set<ValueId> inputsWithTensors(const Graph& graph)
{
    std::set<ValueId> inputs;
    for (const Value* input : graph.root()->inputs()) {
        if (input->stored() && !input->isParameter())
            inputs.insert(input->id());
    }
    return inputs;
}

/// Opens the files that lie beside a saved_model.pb.
tensorflow::FileOpener filesBeside(const std::filesystem::path& model)
{
    return [folder = model.parent_path()](const std::string& name) {
        const std::filesystem::path path = folder / name;
        if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
            fail("{} is not beside it; a SavedModel needs its whole folder", name);
        InputFiles::note(path, "the model's variables");
        Bytes file = Bytes::ofFile(path);
        limits::countMoreInput(file.size());
        return file;
    };
}

/// Exporters call every graph "main_graph" or the like, and all SavedModels have the same file name.
std::string modelNameOf(const std::filesystem::path& path)
{
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::absolute(path, ignored).lexically_normal().parent_path();
    return (path.filename() == "saved_model.pb" && folder.has_filename() ? folder.filename() : path.stem()).string();
}

Model decodeModel(const Bytes& file, const std::filesystem::path& path, const std::string& method)
{
    const std::string head = file.part(0, 4096).read();
    if (const auto reason = reasonToRefuse(file, head, path); !reason.empty())
        fail("{}", reason);
    Model model;
    Content content = Content::Other;
    if (!method.empty() && !isSavedModel(head) && !isScriptArchive(file))
        refuseMethod(method);
    if (isSavedModel(head)) {
        model.graph = importSavedModel(file.read(), filesBeside(path), method);
    } else if (isTensorFlow(head)) {
        model.graph = importTensorFlow(file.read());
    } else if (isTorchFile(file)) {
        model.graph = importTorch(file, method);
        model.mayBeUnrolled = true;
        if (isExportedProgram(file))
            model.exampleInputs = inputsWithTensors(*model.graph);
    } else if (!looksLikeText(head)) {
        model.graph = importOnnx(file, path, &model.exampleInputs);
        content = Content::Onnx;
        model.mayBeUnrolled = true;
    } else {
        model.graph = parseGraph(file.read(), path.string(), &model.exampleInputs);
        content = Content::GraphText;
    }
    if (content != Content::GraphText)
        model.graph->setName(modelNameOf(path));
    InputFiles::note(path, "the model", content);
    return model;
}

} // namespace

void refuseMethod(const std::string& method)
{
    if (!method.empty())
        fail("--method {}: only a SavedModel or a TorchScript archive has signatures or methods to pick from", method);
}

Model readModel(const std::string& pathOrExample, const std::string& method)
{
    if (pathOrExample.starts_with(examplePrefix)) {
        refuseMethod(method);
        return {loadExample(std::string_view(pathOrExample).substr(examplePrefix.size()))};
    }

    const std::filesystem::path path = pathOrExample;
    if (std::error_code ignored; std::filesystem::exists(path / "saved_model.pb", ignored))
        return readModel(path / "saved_model.pb", method);
    const Bytes file = Bytes::ofFile(path);
    std::set<std::string> said;
    const auto passOn = [&](const std::string& notice) {
        if (said.insert(notice).second)
            sendNotice(fmt::format("{}: {}", pathOrExample, notice));
    };
    Model model;
    try {
        withNotices(passOn,
                    [&] { limits::whileReading(file.size(), [&] { model = decodeModel(file, path, method); }); });
    } catch (const TextError&) {
        throw;
    } catch (const Error& error) {
        fail("{}: {}", pathOrExample, error.what());
    }
    return model;
}

std::unique_ptr<Graph> loadModel(const std::string& pathOrExample)
{
    return readModel(pathOrExample).graph;
}

} // namespace backstep

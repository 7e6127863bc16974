#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Inputs.h"
#include "core/ir/Text.h"
#include "tests/arrays/Scratch.h"
#include "tests/support/Suite.h"

#include <QFile>

namespace backstep::test {

/// Files as PyTorch, NumPy, pandas and R save them. make_saved.py writes those that are not spelled out here.
class SavedFilesTest : public QObject {
    Q_OBJECT

    static constexpr const char* cell = "param %cell.weight = f32[2,2]{0}, param %cell.bias = f32[2]{0}";
    static constexpr const char* loadedCell = "cell.weight=f32[2,2]{1.0, 2.0, 3.0, 4.0} cell.bias=f32[2]{5.0, 6.0} ";

    static std::filesystem::path saved(const QString& name)
    {
        return std::filesystem::path(BACKSTEP_TEST_DATA) / "saved" / name.toStdString();
    }

    /// The tensors and then the notices, or the error.
    static QString outcomeOf(const QString& inputs, const InputRequest& request)
    {
        std::string text;
        try {
            const ResolvedInputs resolved =
                resolveInputs(*parseGraph("graph(" + inputs.toStdString() + ") {}"), request);
            for (const auto& [name, tensor] : resolved.tensors)
                text += name + "=" + formatAttribute(tensor) + " ";
            for (const std::string& notice : resolved.notices)
                text += "\n" + notice;
        } catch (const Error& error) {
            text = std::string("error: ") + error.what();
        }
        return QString::fromStdString(text);
    }

    static void verifyHas(const QString& outcome, const QString& part)
    {
        QVERIFY2(outcome.contains(part), qPrintable(outcome));
    }

    static QString cellFrom(const std::filesystem::path& path) { return outcomeOf(cell, {.parameterFiles = {path}}); }

private slots:
    void aCheckpointMayHoldOtherObjects()
    {
        for (const char* name : {"lightning.pt", "protocol5.pt"}) {
            verifyHas(cellFrom(saved(name)), loadedCell);
            verifyHas(cellFrom(saved(name)), "skipping 'hyper_parameters.args', 'hyper_parameters.folder'");
        }
        QVERIFY(!QFile::exists("pickle-was-run"));
    }

    void aWeightUnderAnotherKeyIsNotLeftStale()
    {
        const Scratch scratch;
        const Tensor weight = Tensor::full(DType::Float32, {2, 2}, 1);
        const Tensor bias = Tensor::full(DType::Float32, {2}, 3);
        const auto save = [&](const std::string& name, const NamedTensors& arrays) {
            writeArrays(scratch.path(name), arrays);
            return scratch.path(name);
        };
        const auto renamed = save("renamed.npz", {{"rnn.weight", weight}, {"cell.bias", bias}});
        verifyHas(cellFrom(renamed), "error: " + QString(renamed.c_str()) + " lacks cell.weight, but has rnn.weight");
        const char* loaded = "cell.weight=f32[2,2]{1.0} cell.bias=f32[2]{3.0}";
        verifyHas(outcomeOf(cell, {.parameterFiles = {save("rest.npz", {{"cell.weight", weight}}), renamed}}), loaded);
        verifyHas(cellFrom(save("compiled.npz", {{"cell._orig_mod.weight", weight}, {"cell.bias", bias}})), loaded);
    }

    void aMissingWeightIsNotLeftStale()
    {
        const Scratch scratch;
        writeArrays(scratch.path("part.npz"), {{"a", Tensor::full(DType::Float32, {2}, 1)}});
        const auto graph = parseGraph(R"(graph(param %a = f32[2]{0}, param %b = f32[1]{7}, frozen param %mask = 1.0) {
            return add(%a, mul(%b, %mask)) })");
        InputRequest request{.parameterFiles = {scratch.path("part.npz")}};
        VERIFY_ERROR(resolveInputs(*graph, request), "part.npz: there is nothing for 'b'. Give all");
        request.keepsMissingWeights = true;
        QCOMPARE(findTensor(resolveInputs(*graph, request).tensors, "b")->item(), 7.0);
        const InputRequest completed{.assignments = {"b=3"}, .parameterFiles = request.parameterFiles};
        QCOMPARE(findTensor(resolveInputs(*graph, completed).tensors, "b")->item(), 3.0);
    }

    void aProjectsInputsMustHaveTheDeclaredSizes()
    {
        const InputRequest request{.saved = {{"x", Tensor::full(DType::Float32, {3}, 1)}}};
        verifyHas(outcomeOf("%x: f32[n]", request), "x=f32[3]");
        verifyHas(outcomeOf("%x: f32[2]", request), "error: the project's input 'x' does not fit the model");
    }

    void whatIsNeededIsNeverSkipped()
    {
        verifyHas(cellFrom(saved("numpy_bias.pt")), "'cell.bias' cannot be read: its pickle needs the Python object");
        const std::filesystem::path file = saved("strings.npz");
        verifyHas(outcomeOf("%x", {{file}}), "x=f32[1]{1.0} \n");
        verifyHas(outcomeOf("%x, %names = 1", {{file}}), "strings.npz: 'names' cannot be read: it holds strings");
        verifyHas(outcomeOf("%names", {{}, {"names=" + file.string()}}), "'names' cannot be read");
        verifyHas(outcomeOf("%x, %names", {{file}, {"names=2"}}), "names=i64[]{2}");
    }

    void batchesGoByKeyPathOrByPosition_data()
    {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("names");
        // As TorchScript and torch.export name the parts of an argument.
        for (const char* names : {"x state.h state.c", "x state_h state_c", "x h c"}) {
            for (const char* file : {"tuple.pt", "nested_tuple.pt", "named_tuple.pt", "nested_dict.pt",
                                     "args_and_kwargs.pt", "with_strings.pt", "under_a_key.pt", "positional.npz"})
                QTest::addRow("%s to %s", file, names) << file << names;
        }
        for (const char* names : {"x state.h state.c", "x state_0 state_1"})
            QTest::addRow("a named tuple in a dict to %s", names) << "named_tuple_in_dict.pt" << names;
        QTest::newRow("a dict in a tuple") << "dict_in_tuple.pt" << "x state_h state_c";
        for (const char* names : {"x h c", "batch_x batch_h batch_c", "batch.x batch.h batch.c"}) {
            for (const char* file : {"flat_under_a_key.pt", "dataclass.pt", "user_dict.pt"})
                QTest::addRow("%s to %s", file, names) << file << names;
        }
    }
    void batchesGoByKeyPathOrByPosition()
    {
        QFETCH(const QString, file);
        QFETCH(const QString, names);
        const QStringList each = names.split(' ');
        verifyHas(outcomeOf('%' + each.join(", %"), {{saved(file)}}),
                  QString("%1=f32[1]{1.0} %2=f32[1]{2.0} %3=f32[1]{3.0} ").arg(each[0], each[1], each[2]));
    }

    void positionsAreNotGuessed()
    {
        verifyHas(outcomeOf("%x, %h = 0, %c", {{saved("with_none.pt")}}), "h=i64[]{0} c=f32[1]{3.0}");
        verifyHas(outcomeOf("%x, %c", {{saved("with_none.pt")}}), "c=f32[1]{3.0}");
        verifyHas(outcomeOf("%x, %h, %c", {{saved("with_none.pt")}}), "nothing for the input 'h'");
        verifyHas(outcomeOf("%x, %stacked", {{saved("nested_tuple.pt")}}), "error: ");
    }

    void anExampleIsNoDefaultBesideAFile()
    {
        const auto graph = parseGraph("graph(%x = f32[1]{7}, %y = f32[1]{8}) {}");
        InputRequest request{.assignments = {"x=[1]"}, .examples = {graph->findValue("y")->id()}};
        QVERIFY(resolveInputs(*graph, request).notices.at(0).starts_with("input 'y' was not given: using the example"));
        request.files = {saved("strings.npz")};
        request.assignments.clear();
        VERIFY_ERROR(resolveInputs(*graph, request), "nothing for the input 'y'");
    }

    void shardsLoadByFolderOrByIndex()
    {
        QCOMPARE(cellFrom(saved("shards")), loadedCell);
        QCOMPARE(cellFrom(saved("shards/model.safetensors.index.json")), loadedCell);

        verifyHas(outcomeOf("param %lm.cell.bias = f32[2]{0}", {.parameterFiles = {saved("shards")}}), "{5.0, 6.0}");
        verifyHas(outcomeOf("param %a.cell.bias = f32[2]{0}, param %b.cell.bias = f32[2]{0}",
                            {.parameterFiles = {saved("shards")}}),
                  "none of its keys");

        // Hugging Face's cache has links to files without extensions.
        const Scratch cache;
        for (const char* folder : {"blobs", "snapshot"})
            std::filesystem::create_directory(cache.path(folder));
        int number = 0;
        for (const auto& file : std::filesystem::directory_iterator(saved("shards"))) {
            const std::string blob = "blobs/" + std::to_string(++number);
            cache.write(blob, readFile(file));
            std::filesystem::create_symlink("../" + blob, cache.path("snapshot") / file.path().filename());
        }
        QCOMPARE(cellFrom(cache.path("snapshot")), loadedCell);
        std::filesystem::remove(cache.path("snapshot/model-00002-of-00002.safetensors"));
        verifyHas(cellFrom(cache.path("snapshot")), "its shard 'model-00002-of-00002.safetensors' is not in");
        std::filesystem::remove(cache.path("snapshot/model.safetensors.index.json"));
        verifyHas(cellFrom(cache.path("snapshot")), "not one whole set of weights");
    }

    void anIndexReachesNothingOutsideItsFolder()
    {
        const Scratch scratch;
        const std::string shard = readFile(saved("shards/model-00002-of-00002.safetensors"));
        const std::string outside = scratch.write("outside.safetensors", shard);
        std::filesystem::create_directory(scratch.path("model"));
        std::filesystem::create_symlink(outside, scratch.path("model/link.safetensors"));
        scratch.write("model/own.safetensors", shard);
        const auto placing = [&](const std::string& key, const std::string& file) {
            return cellFrom(
                scratch.write("model/index.json", fmt::format(R"({{"weight_map": {{"{}": "{}"}}}})", key, file)));
        };
        for (const std::string& file :
             {outside, std::string("../outside.safetensors"), std::string("link.safetensors")})
            verifyHas(placing("cell.bias", file), "lies outside the model's folder");
        verifyHas(placing("cell.bias", "index.json"), "is no file of arrays");
        verifyHas(placing("cell.weight", "own.safetensors"), "which has no such tensor");
        verifyHas(cellFrom(scratch.write("config.json", "[]")), "no index of shards");
    }

    void tablesFromPandasAndR_data()
    {
        QTest::addColumn<QString>("text");
        for (const auto& file : std::filesystem::directory_iterator(saved("tables")))
            QTest::newRow(file.path().filename().c_str()) << QString::fromStdString(readFile(file));
        QTest::newRow("write.csv") << "\"\",\"a\",\"b\",\"c\"\n\"1\",7,8.5,9.5\n\"2\",4,5.5,-6\n";
        QTest::newRow("write.csv2") << "\"\";\"a\";\"b\";\"c\"\n\"1\";7;8,5;9,5\n\"2\";4;5,5;-6\n";
        QTest::newRow("write.table") << "\"a\" \"b\" \"c\"\n\"5\" 7 8.5 9.5\n\"9\" 4 5.5 -6\n";
        QTest::newRow("write.table with commas") << "\"a\" \"b\" \"c\"\n\"1\" 7 8,5 9,5\n\"2\" 4 5,5 -6\n";
        QTest::newRow("write.table without quotes") << "a\tb\tc\n1\t7\t8.5\t9.5\n2\t4\t5.5\t-6\n";
        QTest::newRow("write.table with names") << "a b c\nann 7 8.5 9.5\nbo 4 5.5 -6\n";
        QTest::newRow("write_csv after read_csv") << "...1,a,b,c\n1,7,8.5,9.5\n2,4,5.5,-6\n";
        QTest::newRow("Python on Windows") << "a,b,c\r\r\n7,8.5,9.5\r\r\n4,5.5,-6\r\r\n";
    }
    void tablesFromPandasAndR()
    {
        QFETCH(const QString, text);
        const Scratch scratch;
        const std::filesystem::path file = scratch.write("t.csv", text.toStdString());
        const char* right = "x=f32[2,3]{7.0, 8.5, 9.5, 4.0, 5.5, -6.0}";
        verifyHas(outcomeOf("%x: f32[n,k]", {{file}}), right);
        verifyHas(outcomeOf("%x: f32[n,k]", {{}, {"x=" + file.string()}}), right);
    }

    void noRowOrColumnIsLostInSilence_data()
    {
        for (const char* column : {"text", "type", "outcome"})
            QTest::addColumn<QString>(column);
        const auto row = [](const char* text, const char* type, const char* outcome) {
            QTest::newRow(QByteArray(text).toPercentEncoding(" ,;\"#").append(type).constData())
                << text << type << outcome;
        };
        row("x,note\r\n1,\"a\r\n# b\"\r\n3,\"c\"\r\n4,d;e\r\n", "f32[n]", "f32[3]{1.0, 3.0, 4.0}");
        row("note,x\nann,1\n# 2 in line,2\n", "f32[n]", "line 3 may be a comment or a row");
        row("x,note\n,none\n2,two\n", "f32[n]", "line 2, column 1 is empty");
        row("x,note\n1,\"a\nb\"\n,\"c\nd\"\n", "f32[n]", "line 4, column 1 is empty");
        row("a,b\n1.5,2.5\n,\n7.5,8.5\n", "f32[n,k]", "line 3 holds nothing but separators, and is skipped");
        row("a\tb\n1\t2\n\t\n", "f32[n,k]", "line 3 holds nothing but separators");
        row("a,b\n1,\n2,\n", "f32[n,k]", "line 2, column 2 is empty");
        row("\"a\",\"b\"\n1,NA\n", "f32[n,k]", "line 2, column 2: 'NA' is a missing value");
        row("x\n1\n\"\"\n", "f32[n]", "line 3 is empty");
        row("x\n1\n\n3\n", "f32[n]", "line 3 is empty");
        row("x\n\n2\n3\n", "f32[n]", "line 2 is empty");
        row("Title\n\nx\n1\n2\n\n\n", "f32[n]", "f32[2]{1.0, 2.0}");
        row("\"a\"\n1,5\n2,25\n", "f32[n,k]", "one with a decimal comma");
        row("a b\n5 1 2\n9 3 4\n", "f32[n,k]", "line 1 may be a title, or a header");
        row("0,1,2\n7,8,9\n", "i64[n,k]", "line 1 may be column numbers or data");
        row("0,1,2\n7,8,9\n", "i64[1,3]", "i64[1,3]{7, 8, 9}");
        row("0,1,2\n7,8,9\n", "i64[2,3]", "i64[2,3]{0, 1, 2, 7, 8, 9}");
        row("0,1\n7,8\n4,5\n", "i64[n,k]", "line 1 may be column numbers or data");
        row("0\n7\n4\n", "i64[n]", "line 1 may be column numbers or data");
        row("0\n2\n0\n", "i64[n]", "i64[3]{0, 2, 0}");
        row("0,1\n1,4\n2,9\n", "i64[n,k]", "i64[3,2]{0, 1, 1, 4, 2, 9}");
        row("0\n0.5\n", "f32[n]", "line 1 may be column numbers or data");
        row("x2,x10,y,x1\n2,10,0,1\n", "f32[n,k]", "f32[1,3]{1.0, 2.0, 10.0}");
        row("x1,x0\n1,0.5\n", "f32[n,2]", "f32[1,2]{0.5, 1.0}");
    }
    void noRowOrColumnIsLostInSilence()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, type);
        QFETCH(const QString, outcome);
        const Scratch scratch;
        const std::filesystem::path file = scratch.write("t.csv", text.toStdString());
        verifyHas(outcomeOf("%x: " + type, {{file}}), outcome);
        verifyHas(outcomeOf("%x: " + type, {{}, {"x=" + file.string()}}), outcome);
    }

    void chosenColumnsKeepTheirOrder()
    {
        const Scratch scratch;
        const std::string file = scratch.write("t.csv", "x0,x1\n5,6\n").string() + ":x1,x0";
        verifyHas(outcomeOf("%x: f32[n,2]", {{file}}), "{6.0, 5.0}");
        verifyHas(outcomeOf("%x: f32[n,2]", {{}, {"x=" + file}}), "{6.0, 5.0}");
    }
};

const Registration<SavedFilesTest> savedFilesTest;

} // namespace backstep::test

#include "SavedFilesTest.moc"

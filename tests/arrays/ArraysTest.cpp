#include "core/formats/arrays/Arrays.h"
#include "core/ir/Attributes.h"
#include "tests/arrays/Scratch.h"
#include "tests/support/Suite.h"

#include <numeric>

namespace backstep::test {

/// The fixtures are written by make_fixtures.py.
class ArraysTest : public QObject {
    Q_OBJECT

    static std::string fixture(const std::string& name) { return BACKSTEP_TEST_DATA "/arrays/" + name; }

    static Tensor counting()
    {
        Dims values(24);
        std::iota(values.begin(), values.end(), 0);
        return Tensor::fromInts(DType::Float32, {2, 3, 4}, values);
    }

    static QStringList describe(const NamedTensors& arrays)
    {
        QStringList lines;
        for (const auto& [name, tensor] : arrays)
            lines << QString::fromStdString(name + " " + formatAttribute(tensor));
        return lines;
    }

    static std::string safetensorsWith(const std::string& entry)
    {
        const std::string header = "{\"w\":{" + entry + "}}";
        return static_cast<char>(header.size()) + std::string(7, '\0') + header + "12345678";
    }

    Scratch m_scratch;

private slots:
    void readsEveryOrderAndVersion()
    {
        for (const char* name : {"counting.npy", "fortran.npy", "version3.npy", "counting.safetensors"}) {
            const Tensor tensor = readArrays(fixture(name)).at(0).tensor;
            QVERIFY2(sameBits(tensor, counting()) && tensor.layout().isRowMajor(), name);
        }
    }

    void keepsEveryDTypeAndValue()
    {
        const QStringList expected{"f2 f16[6]{-1.5, 65504.0, 6e-08, -0.0, inf, nan}",
                                   "f4 f32[6]{-1.5, 65504.0, 5.9604645e-08, -0.0, inf, nan}",
                                   "f8 f64[6]{-1.5, 65504.0, 5.960464477539063e-08, -0.0, inf, nan}",
                                   "i1 i8[3]{-128, 1, 127}",
                                   "i2 i16[3]{-32768, 1, 32767}",
                                   "i4 i32[3]{-2147483648, 1, 2147483647}",
                                   "i8 i64[3]{-9223372036854775808, 1, 9223372036854775807}",
                                   "u1 u8[3]{0, 1, 255}",
                                   "u2 u16[3]{0, 1, 65535}",
                                   "u4 u32[3]{0, 1, 4294967295}",
                                   "u8 u64[3]{0, 1, 9223372036854775807}"};
        for (const char* name : {"little.npz", "big.npz", "types.safetensors"}) {
            QStringList found = describe(readArrays(fixture(name)));
            found.sort();
            QCOMPARE(found, expected);
        }
        QVERIFY(describe(readArrays(fixture("too-large.npy"))).front().contains("9223372036854775808"));
        QCOMPARE(readArrays(fixture("bfloat16.safetensors")).at(0).tensor.toDoubles(), (std::vector{-1.5, 0x1p100}));
    }

    void keepsNamesAndTheirOrder()
    {
        QCOMPARE(describe(readArrays(fixture("names.npz"))),
                 (QStringList{"z i64[]{1}", "/a/b:0 i64[]{2}", "é ü i64[]{3}", "x.npy f64[0,3]{}"}));
        QCOMPARE(describe(readArrays(fixture("flags.npy"))), QStringList{"flags bool[2]{true, false}"});
    }

    void writesTheBytesThatTheLibrariesDo()
    {
        for (const char* name : {"counting.npy", "scalar.npy", "flags.npy", "counting.safetensors"}) {
            writeArrays(m_scratch.path(name), readArrays(fixture(name)));
            QVERIFY2(readFile(m_scratch.path(name)) == readFile(fixture(name)), name);
        }
    }

    void readsBackWhatItWrote()
    {
        NamedTensors arrays = readArrays(fixture("names.npz"));
        arrays.push_back({"flag", Tensor::scalar(true)});
        arrays.push_back({"view \"/", counting().permuted({2, 0, 1}).sliced(0, 3, 2, -2)});
        for (const char* name : {"all.npz", "all.safetensors", "ALL.NPZ"}) {
            writeArrays(m_scratch.path(name), arrays);
            QCOMPARE(describe(readArrays(m_scratch.path(name))), describe(arrays));
            writeArrays(m_scratch.path(name), {});
            QVERIFY(readArrays(m_scratch.path(name)).empty());
        }
    }

    void aRefusedWriteLeavesTheOldFile()
    {
        const NamedTensors twins{{"x", counting()}, {"x", counting()}};
        VERIFY_ERROR(writeArrays(m_scratch.write("old.npz", "old"), twins), "two arrays are named 'x'");
        QCOMPARE(readFile(m_scratch.path("old.npz")), "old");
        VERIFY_ERROR(writeArrays(m_scratch.path("a.npy"), {}), "holds one array, but there are 0");
        VERIFY_ERROR(writeArrays(m_scratch.path("a.mat"), {}), "a.mat: arrays are kept in .npy, .npz or .safetensors");
        VERIFY_ERROR(writeArrays(m_scratch.path("nowhere/a.npz"), {}), "nowhere/a.npz: there is no folder");
    }

    void replacingAFileKeepsLinksAndPermissions()
    {
        namespace fs = std::filesystem;
        const Scratch folder;
        fs::permissions(folder.write("target", "old"), fs::perms::owner_read | fs::perms::owner_write);
        fs::create_symlink("target", folder.path("link"));
        folder.write("link", "new");
        QCOMPARE(readFile(folder.path("target")), "new");
        QCOMPARE(fs::status(folder.path("target")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
        QCOMPARE(std::distance(fs::directory_iterator(folder.path("")), {}), 2);
        VERIFY_ERROR(readFile(folder.path("")), "Is a directory");
    }

    void refusesByNameWhatItCannotHold()
    {
        VERIFY_ERROR(readArrays(fixture("pickled.npy")), "pickled Python objects");
        VERIFY_ERROR(readArrays(fixture("structured.npy")), "structured arrays");
        VERIFY_ERROR(readArrays(m_scratch.write("zip.npy", readFile(fixture("big.npz")))), "name it .npz");
    }

    void checksSizesBeforeUsingThem()
    {
        std::string npy = readFile(fixture("counting.npy"));
        npy.replace(npy.find("(2, 3, 4)"), 18, "(200000000000, 3)}");
        VERIFY_ERROR(readArrays(m_scratch.write("a.npy", npy)), "needs 2400000000000 bytes of data, but there are 96");
        const auto read = [&](const std::string& entry) {
            readArrays(m_scratch.write("a.safetensors", safetensorsWith(entry)));
        };
        VERIFY_ERROR(read("\"dtype\":\"F32\",\"shape\":[4],\"data_offsets\":[0,16]"), "array 'w': its data, at [0,16]");
        VERIFY_ERROR(read("\"dtype\":\"F32\",\"shape\":[4],\"data_offsets\":[0,8]"), "needs 16 bytes");
        VERIFY_ERROR(read("\"dtype\":\"F32\",\"shape\":[-2],\"data_offsets\":[0,8]"), "shape is missing or malformed");
        VERIFY_ERROR(read("\"dtype\":\"F8_E4M3\""), "F8_E4M3 is not supported");
    }

    void aFileCutShortIsAnErrorThatNamesIt()
    {
        for (const char* name : {"counting.npy", "names.npz", "counting.safetensors"}) {
            const std::string whole = readFile(fixture(name));
            for (std::size_t length = 0; length < whole.size(); length += 1 + length / 8)
                VERIFY_ERROR(readArrays(m_scratch.write(name, whole.substr(0, length))), name);
        }
    }

    void aDamagedArchiveIsNoticed()
    {
        std::string bytes = readFile(fixture("little.npz"));
        bytes[bytes.find("\x80\x01\x7f")] = 0;
        VERIFY_ERROR(readArrays(m_scratch.write("damaged.npz", bytes)), "array 'i1': member 'i1.npy' is damaged");
    }
};

const Registration<ArraysTest> arraysTest;

} // namespace backstep::test

#include "ArraysTest.moc"

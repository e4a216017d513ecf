import java.io.*;
import java.nio.file.*;
import org.jetbrains.kotlin.lexer.*;

/** Lists Kotlin tokens with the compiler's lexer, in the format that check.py describes. */
class KotlinTokens {
    public static void main(String[] arguments) throws IOException {
        var out = new BufferedOutputStream(System.out);
        for (var path : new String(System.in.readAllBytes()).lines().toList()) {
            var lexer = new KotlinLexer();
            lexer.start(Files.readString(Path.of(path)));
            for (; lexer.getTokenType() != null; lexer.advance()) {
                if (lexer.getTokenType() == KtTokens.WHITE_SPACE) continue;
                out.write(KtTokens.COMMENTS.contains(lexer.getTokenType()) ? '-' : '+');
                out.write(lexer.getTokenText().getBytes("UTF-8"));
                out.write(0xff);
            }
            out.write(0xfe);
        }
        out.flush();
    }
}

import com.sun.tools.javac.file.JavacFileManager;
import com.sun.tools.javac.parser.ScannerFactory;
import com.sun.tools.javac.parser.Tokens.TokenKind;
import com.sun.tools.javac.util.Context;
import java.io.*;
import java.nio.file.*;

/** Lists Java tokens with javac's scanner, in the format that check.py describes. */
class JavaTokens {
    static final OutputStream out = new BufferedOutputStream(System.out);

    static void write(String token) throws IOException {
        out.write(token.getBytes("UTF-8"));
        out.write(0xff);
    }

    public static void main(String[] arguments) throws IOException {
        var context = new Context();
        JavacFileManager.preRegister(context);
        for (var path : new String(System.in.readAllBytes()).lines().toList()) {
            var text = Files.readString(Path.of(path));
            var lexer = ScannerFactory.instance(context).newScanner(text, false);
            for (int end = 0; ; end = lexer.token().endPos) {
                lexer.nextToken();
                var token = lexer.token();
                if (token.comments != null) write("-" + text.substring(end, token.pos));
                if (token.kind == TokenKind.EOF) break;
                write("+" + text.substring(token.pos, token.endPos));
            }
            out.write(0xfe);
        }
        out.flush();
    }
}

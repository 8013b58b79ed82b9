import java.math.BigInteger;

/** Encrypts and decrypts `size` messages with a 1,024-bit key, which guards nothing. */
final class Rsa extends Workload {
    private final BigInteger p = new BigInteger(
            "CFD11B96D157D6D15BC3AFC2ACCE403348B37BCA3EC39BE6BB945A39E6D6847A"
            + "C43C83470C2FAC8272B2563DC2CE0F8547907E11928F711A677D7C000E06EAC1", 16);
    private final BigInteger q = new BigInteger(
            "DF98421BE04EF398677A7C2E7EACA2600B5D39F234BDD02A224ADEC390074902"
            + "354332DDECC728ED56C6F04E33E7F782A42732A7C6A2885CB7EDB0E15465995F", 16);
    private final BigInteger modulus = p.multiply(q);
    private final BigInteger exponent = BigInteger.valueOf(65537);
    private final BigInteger dp = exponent.modInverse(p.subtract(BigInteger.ONE));
    private final BigInteger dq = exponent.modInverse(q.subtract(BigInteger.ONE));
    private final BigInteger inverse = q.modInverse(p);

    long run(int size) {
        long sum = 0;
        byte[] bytes = new byte[100];
        for (int count = 0; count < size; count++) {
            for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) random();
            BigInteger message = new BigInteger(1, bytes);
            BigInteger cipher = message.modPow(exponent, modulus);
            BigInteger byP = cipher.modPow(dp, p), byQ = cipher.modPow(dq, q);
            BigInteger plain = byP.subtract(byQ).multiply(inverse).mod(p).multiply(q).add(byQ);
            if (!plain.equals(message)) throw new IllegalStateException("decrypted wrongly");
            sum += cipher.intValue();
        }
        return sum;
    }
}

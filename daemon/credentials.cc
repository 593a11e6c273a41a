#include "daemon/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/cluster_directory.h"
#include "daemon/calls/random.h"

namespace tileyard {
namespace {

constexpr std::size_t kRandomTokenBytes = 32;
constexpr std::size_t kShortestToken = 16;
constexpr std::size_t kLongestToken = 1024;
constexpr long kDay = 24L * 60 * 60;

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};
using Bio = std::unique_ptr<BIO, FreeWith<BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, FreeWith<X509_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, FreeWith<X509_EXTENSION_free>>;

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.c_str());
}

std::string sha256_hex(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

bool same_secret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() && CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

template <class Write>
std::string to_pem(const Write& write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  write(bio.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string pem_of(const Certificate& certificate) {
  return to_pem([&](BIO* bio) { PEM_write_bio_X509(bio, certificate.get()); });
}

std::string pem_of(const Key& key) {
  return to_pem(
      [&](BIO* bio) { PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

Bio reader_of(const std::string& text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Without it, OpenSSL would ask the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

}  // namespace

Tokens::Tokens(std::string token)
    : token_(std::move(token)), read_token_(sha256_hex("read-only " + token_)) {}

Tokens Tokens::random() { return Tokens(random_hex(kRandomTokenBytes)); }

absl::StatusOr<Tokens> Tokens::from_file(const std::string& path) {
  auto token = read_trimmed_file(path);
  if (!token.ok()) return token.status();
  if (token->size() < kShortestToken || token->size() > kLongestToken ||
      !std::ranges::all_of(*token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " must hold one token of ", kShortestToken, " to ", kLongestToken,
                     " visible ASCII characters: make one with 'openssl rand -hex 32'"));
  }
  return Tokens(*std::move(token));
}

Role Tokens::role_of(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return Role::stranger;
  authorization.remove_prefix(kScheme.size());
  const bool owner = same_secret(authorization, token_);
  const bool monitor = same_secret(authorization, read_token_);
  if (owner) return Role::owner;
  return monitor ? Role::monitor : Role::stranger;
}

absl::StatusOr<TlsIdentity> TlsIdentity::generate(const std::string& name) {
  const Key key(EVP_EC_gen("P-256"));
  const Certificate certificate(X509_new());
  const Extension names(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, ("DNS:" + name).c_str()));
  std::uint64_t serial = 0;
  random_bytes(sizeof serial).copy(reinterpret_cast<char*>(&serial), sizeof serial);
  X509* const x = certificate.get();
  // It starts a day early, for hosts whose clocks are behind.
  const bool made = key && certificate && names && X509_set_version(x, X509_VERSION_3) == 1 &&
                    ASN1_INTEGER_set_uint64(X509_get_serialNumber(x), serial) == 1 &&
                    X509_gmtime_adj(X509_getm_notBefore(x), -kDay) != nullptr &&
                    X509_gmtime_adj(X509_getm_notAfter(x), 3650 * kDay) != nullptr &&
                    X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC, bytes_of(name),
                                               -1, -1, 0) == 1 &&
                    X509_set_issuer_name(x, X509_get_subject_name(x)) == 1 &&
                    X509_set_pubkey(x, key.get()) == 1 && X509_add_ext(x, names.get(), -1) == 1 &&
                    X509_sign(x, key.get(), EVP_sha256()) > 0;
  if (!made)
    return absl::InternalError("OpenSSL cannot make a certificate: give one with --tls-cert and --tls-key");
  return TlsIdentity{pem_of(certificate), pem_of(key)};
}

absl::StatusOr<TlsIdentity> TlsIdentity::from_files(const std::string& certificate_path,
                                                    const std::string& key_path) {
  const auto certificate_text = read_trimmed_file(certificate_path);
  if (!certificate_text.ok()) return certificate_text.status();
  const auto key_text = read_trimmed_file(key_path);
  if (!key_text.ok()) return key_text.status();
  const Key key(PEM_read_bio_PrivateKey(reader_of(*key_text).get(), nullptr, no_password, nullptr));
  if (!key) return absl::InvalidArgumentError(key_path + " holds no PEM private key without a password");

  // Written anew, so that a key in the same file is not published with the certificates.
  TlsIdentity identity{"", pem_of(key)};
  const Bio chain = reader_of(*certificate_text);
  while (const Certificate next{PEM_read_bio_X509(chain.get(), nullptr, no_password, nullptr)}) {
    if (identity.certificate.empty() && X509_check_private_key(next.get(), key.get()) != 1) {
      return absl::InvalidArgumentError(
          absl::StrCat(key_path, " is not the key of the first certificate in ", certificate_path));
    }
    identity.certificate += pem_of(next);
  }
  if (identity.certificate.empty())
    return absl::InvalidArgumentError(certificate_path + " holds no PEM certificate");
  return identity;
}

}  // namespace tileyard

"""A private authority, with the files that a broker and its clients need."""

import ssl

import trustme


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True)
        self._folder, self._authority = folder, trustme.CA()
        self.ca_file = folder / "ca.crt"
        self._authority.cert_pem.write_to_path(self.ca_file)

    def issue(self, name):
        """The files of a certificate for `name`, and of its key."""
        leaf, cert_file, key_file = (
            self._authority.issue_cert(name),
            self._folder / f"{name}.crt",
            self._folder / f"{name}.key",
        )
        leaf.cert_chain_pems[0].write_to_path(cert_file)
        leaf.private_key_pem.write_to_path(key_file)
        return cert_file, key_file

    def broker_lines(self, name="127.0.0.1"):
        cert_file, key_file = self.issue(name)
        return f"cafile {self.ca_file}", f"certfile {cert_file}", f"keyfile {key_file}"

    def client_context(self):
        context = ssl.create_default_context(cafile=self.ca_file)
        context.load_cert_chain(*self.issue("subscriber"))
        return context

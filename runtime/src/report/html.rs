pub fn write(_: &crate::profile::Profile, _: &mut Vec<u8>) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

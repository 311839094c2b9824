#[profiled::profiled]
async fn exchange() {
    {
        profiled::region!("fine");
        let _other = async { async {}.await };
    }
    profiled::region!("held");
    if true {
        async {}.await;
    }
}

fn main() {
    let _ = exchange();
}
